// Synthetic pages for benchmarks and tests of the browser bridge.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

const COMPANIES = ['Harbor Supply', 'Oak Tools', 'Blue Fern Cafe', 'Atlas Freight', 'Quartz Labs', 'Maple Print'];
const ORDER_STATUSES = ['Paid', 'Pending', 'Shipped', 'Refunded', 'Overdue'];

export const repeatHtml = (count: number, renderItem: (number: number) => string): string =>
  Array.from({ length: count }, (_, index) => renderItem(index + 1)).join('');

const renderOrderRow = (n: number) =>
  `<tr><td>ORD-${1000 + n}<td>${COMPANIES[n % 6]}<td>${ORDER_STATUSES[n % 5]}<td>$${((n * 7919) % 90000) / 100}` +
  `<td><button onclick="this.closest('tr').remove()">Cancel</button>`;

export const renderOrdersTable = (rowCount: number): string =>
  `<h1>Orders</h1><table><thead><tr><th>Order<th>Customer<th>Status<th>Total<th>Action<tbody>${repeatHtml(rowCount, renderOrderRow)}</table>`;

export const MENU_HTML = `<nav><ul>${repeatHtml(12, (n) => `<li><a href="/section/${n}">Section ${n}</a>`)}</ul></nav>`;

export const PAGES = {
  button: '<button>OK</button>',
  form: `<h1>Sign up</h1><form action="/welcome">
    <p><label>Email <input name="email" type="email" required></label>
    <p><label>Password <input name="password" type="password"></label>
    <p><label>Plan <select name="plan"><option>Free<option value="p">Pro<option>Team</select></label>
    <p><label><input type="checkbox" name="terms"> I accept the terms</label>
    <p><button>Create account</button></form>`,
  table: renderOrdersTable(200),
  shop: `${MENU_HTML}<main><h1>Lamps</h1>${repeatHtml(
    40,
    (n) => `<div><img alt="" src="data:,"><h3><a href="/lamp/${n}">Lamp model ${n}</a></h3>
      <div><div>Price</div><div>$${120 + n}</div></div><button>Add to cart</button></div>`,
  )}</main>`,
};

/** Serves each page at `/NAME`, on loopback. */
export async function servePages(pages: Record<string, string | RequestListener>) {
  const server = createServer((request, response) => {
    const page = pages[request.url?.slice(1).split('?')[0] ?? ''];
    response.setHeader('content-type', 'text/html; charset=utf-8');
    if (typeof page === 'function') return page(request, response);
    response.statusCode = page === undefined ? 404 : 200;
    response.end(`<!doctype html>${page ?? 'Not found'}`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
