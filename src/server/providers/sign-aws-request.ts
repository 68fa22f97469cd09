// Signs a request with SigV4. Loaded on first use.
import { hash } from 'node:crypto';
import { AwsV4Signer } from 'aws4fetch';
import type { Settings } from '../../config/settings.ts';
import type { OutboundRequest } from '../../http/outbound-client.ts';
import { getAwsCredentials } from './aws-credentials.ts';
import { getBedrockRegion } from './providers.ts';

const CLIENT_SIGNATURE_HEADERS = ['authorization', 'x-amz-date', 'x-amz-security-token', 'x-amz-content-sha256'];
const SIGNED_HEADER = /^(?:content-type|x-amzn?-(?!trace-id).*)$/;

let signingKeys = { day: '', cache: new Map<string, ArrayBuffer>() };

export async function signAwsRequest(
  settings: Settings,
  outboundRequest: OutboundRequest,
  clientSignature = '',
): Promise<void> {
  const { url, method, headers, body = '' } = outboundRequest;
  const [, clientKeyId = '', service] = /Credential=(\w+)\/\d{8}\/[^/]+\/(bedrock[\w-]*)\//.exec(clientSignature) ?? [];
  const credentials = await getAwsCredentials(settings, clientKeyId);

  for (const name of CLIENT_SIGNATURE_HEADERS) delete headers[name];
  headers['x-amz-content-sha256'] = hash('sha256', body);
  const day = new Date().toISOString().slice(0, 10);
  if (day !== signingKeys.day) signingKeys = { day, cache: new Map() };
  const signedRequest = await new AwsV4Signer({
    accessKeyId: credentials.accessKeyId,
    secretAccessKey: credentials.secretAccessKey,
    sessionToken: credentials.sessionToken,
    url: url.href,
    method,
    headers: Object.entries(headers).flatMap(([name, value]): [string, string][] =>
      SIGNED_HEADER.test(name) ? [[name, String(value)]] : [],
    ),
    service: service ?? (url.hostname.startsWith('bedrock-mantle.') ? 'bedrock-mantle' : 'bedrock'),
    region: getBedrockRegion(settings, clientSignature),
    cache: signingKeys.cache,
  }).sign();
  Object.assign(headers, Object.fromEntries(signedRequest.headers));
}
