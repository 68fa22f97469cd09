// Selects the upstream credential. The client's own always takes precedence. The server's requires authentication,
// and is sent only to the upstream in the server's settings.
import type { OutboundRequest } from '../../http/outbound-client.ts';
import type { RequestContext, Services } from '../route.ts';
import { getClientKeys } from './client-keys.ts';
import type { UpstreamTarget } from './find-target.ts';

const BEDROCK_HOST = /(?:^|\.)bedrock[\w-]*\.[\w-]+\.(?:(?:vpce\.)?amazonaws\.com|api\.aws)$/;

/** `outboundRequest.body` must be final, because an AWS signature covers it. */
export async function addCredential(
  { settings, identity }: Services,
  context: RequestContext,
  { name, provider, isCustomUpstream, isAuthenticated }: UpstreamTarget & { isAuthenticated: boolean },
  outboundRequest: OutboundRequest,
): Promise<void> {
  const keys = getClientKeys(context);
  const [header, ...envVariables] = provider.serverKey ?? [];
  const serverKey = envVariables.map((variable) => settings.env[variable]?.trim()).find(Boolean);
  if (isAuthenticated && !isCustomUpstream && keys.length === 0 && header && serverKey) {
    outboundRequest.headers[header] = header === 'authorization' ? `Bearer ${serverKey}` : serverKey;
    return;
  }

  // A client's signature covers the proxy's address and the body before splicing, so it cannot be forwarded. Without an
  // inbound credential, the listener has a single operator, who also owns the AWS credential chain.
  const signature = keys.find((key) => key.startsWith('AWS4-'));
  const canUseCredentialChain = isAuthenticated
    ? !isCustomUpstream
    : !identity.hasCredential &&
      (!isCustomUpstream || signature !== undefined || BEDROCK_HOST.test(outboundRequest.url.hostname));
  if (name !== 'bedrock' || !canUseCredentialChain || (keys.length > 0 && !signature)) return;
  const { signAwsRequest } = await import('./sign-aws-request.ts');
  await signAwsRequest(settings, outboundRequest, signature);
}
