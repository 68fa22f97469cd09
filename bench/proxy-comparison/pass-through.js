// The baseline for latency and memory: it buffers the entire request, as any inspecting proxy must, and forwards it. It
// is JavaScript because type stripping would add start-up time and memory.
const { createServer, request: send } = process.getBuiltinModule('node:http');
const { UPSTREAM, PORT } = process.env;

createServer((request, response) => {
  const parts = [];
  request.on('data', (part) => parts.push(part));
  request.on('end', () => {
    const onward = send(`${UPSTREAM}${request.url}`, { method: request.method, headers: request.headers });
    onward.on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)));
    onward.end(Buffer.concat(parts));
  });
}).listen(Number(PORT), '127.0.0.1');
