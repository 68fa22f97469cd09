// An ESM import of node:http evaluates its lazy getters, which doubles the startup time.
export const http = process.getBuiltinModule('node:http');
