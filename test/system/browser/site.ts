import { after } from 'node:test';
import { MENU_HTML, PAGES, repeatHtml, servePages } from '../../../bench/browser-pages.ts';

export const paymentRequestMethods = [];

const site = await servePages({
  ...PAGES,
  welcome: '<h1>Welcome</h1>',
  'section/1': `${MENU_HTML}<main><h1>First section</h1><a href="file:///notes.txt">Notes</a></main>`,
  counter: `<button onclick="this.nextSibling.textContent++">More</button><output>0</output>`,
  frames: (request, response) =>
    response.end(`<!doctype html><h1>Outer</h1><iframe src="/counter"></iframe>
      <iframe src="http://localhost:${request.socket.localPort}/form"></iframe>
      <div id="host"></div><div style="height:20000px"></div><iframe loading="lazy" src="/button"></iframe>
      <script>
        host.attachShadow({ mode: 'open' }).innerHTML = '<input type="password" aria-label="PIN" value="shadow-secret">' +
          '<button onclick="this.after(\\'Pressed\\')">Inside</button>';
      </script>`),
  reveal: `<table><tr><td><label>Key <input id="key" type="password" value='p@ss  "wörd"'></label></td></tr></table>
    <button onclick="key.type = 'text'; document.body.append('It is ' + key.value); alert(key.value)">Show</button>`,
  widgets: `<button id="save">Save</button><button disabled>Locked</button>
    <button onclick="this.after(confirm('Really?') ? 'Erased' : '')">Erase</button>
    <button onclick="fetch('/slow').then((r) => r.text()).then((text) => this.after(text))">Load</button>
    <a href="/welcome" target="_blank">Help</a>
    <div style="cursor:pointer" onclick="document.body.append('Card chosen')">A card</div>
    <label style="position:relative"><input type="checkbox"><i style="position:absolute;inset:0"></i> Styled</label>
    <p>Tip: <span style="cursor:pointer" id="tip">Dismiss</span></p><script>tip.onclick = () => tip.parentNode.remove()</script>
    <details><summary>Fine print</summary>No refunds</details>
    <div contenteditable aria-label="Notes" onkeydown="event.key === 'Escape' && this.remove()"></div>`,
  slow: (_, response) => setTimeout(() => response.end('Loaded late'), 400),
  late: `<p>Working<script>setTimeout(() => document.body.append('Finished'), 1500)</script>`,
  feed: `<div style="height:200px;overflow:auto" onscroll="this.onscroll = null; this.append('Older post')">
    ${repeatHtml(30, (n) => `<p>Post ${n}</p>`)}</div>`,
  rerender: `<div id="app"></div><script>
    const orders = Array.from({ length: 250 }, (_, index) => ({ id: 1000 + index, state: 'Open' }));
    let [message, isAnonymous] = ['', location.search === '?anonymous'];
    function render() {
      app.innerHTML = '<button onclick="orders.reverse(); message = \\'Sorted\\'; render()">Sort</button>' +
        '<button onclick="for (const order of orders) order.state = \\'Archived\\'; message = \\'All archived\\'; render()">Archive</button>' +
        '<table><tr><th>Order<th>Customer<th>State<th>Action' + orders.map(({ id, state }, index) =>
        '<tr><td>' + (isAnonymous ? 'Order' : 'ORD-' + id) + '<td>Maple Print and Sons<td>' + state +
        '<td><button onclick="ship(' + index + ')">Ship</button>').join('') + '</table><p>' + message;
    }
    function ship(index) {
      orders[index].state = 'Shipped';
      message = 'Shipped ' + orders[index].id;
      render();
    }
    render();</script>`,
  debounce: `<input aria-label="Plain" oninput="clearTimeout(this.timer); this.timer = setTimeout(() => plain.textContent = 'Found ' + this.value, 600)">
    <p id="plain"></p>
    <input aria-label="Remote" oninput="remote.textContent = 'Searching'; setTimeout(() => setTimeout(async () => remote.textContent = await (await fetch('/slow')).text(), 300), 600)">
    <p id="remote"></p>
    <button onclick="toast.textContent = 'Saved'; setTimeout(() => toast.textContent = '', 2000)">Save</button><p id="toast"></p>
    <script>(function poll() { setTimeout(poll, 50); })()</script>`,
  'framed-debounce': '<iframe src="/debounce"></iframe>',
  spin: '<button onclick="for (;;);">Spin</button>',
  broken: (request) => request.socket.destroy(),
  moved: '<script>location.replace("/welcome")</script><p>Moving',
  opener: `<button onclick="window.open('/button')">Sign in</button>`,
  pay: '<form method="post" action="/paid"><input aria-label="Amount" name="amount"></form>',
  paid: (request, response) => {
    paymentRequestMethods.push(request.method);
    response.setHeader('cache-control', 'no-store').end('<a href="/welcome">Paid</a>');
  },
});
after(() => site[Symbol.dispose]());

export const { origin } = site;
