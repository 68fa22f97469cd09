export const REDACTED = '[redacted]';

/** A variable reference or placeholder value rather than a literal secret. */
export const PLACEHOLDER =
  /^["'`]?(?:\\?\$[{(]|\$[A-Za-z_]+\W?$|\{\{|\[redacted\]|[[{(]\W*$|[*|>`-]+$|(?:true|false|null|undefined|none|nil|read|write)\b\W*$)/i;

/** A type, call or property access in source code. */
export const CODE_EXPRESSION =
  /^(?:(?:string|str|number|int|bool|boolean|any|unknown|await|new|return)\b|[\w.]+[(<[]|(?:this|self|process|os|env|config|req|options)\.)/;
