import { isRecord } from '../util/is-record.ts';
import { type Address, formatAddress } from './proxy-settings.ts';
import type { Setting } from './setting.ts';

/** Returns `value` in a form that is safe to print: secrets and URL credentials are redacted. */
export function redactSettingValue({ secret }: Setting, value: unknown): unknown {
  if (value === undefined) return null;
  if (secret) return '(set)';
  if (isRecord(value) && 'host' in value && 'port' in value) return formatAddress(value as unknown as Address);
  return JSON.parse(JSON.stringify(value).replace(/(?<=:\/\/)[^/@"]*@/g, '***@'));
}
