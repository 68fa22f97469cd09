// Resolves the upstream provider, URL and endpoint of a request.
import type { Settings } from '../../config/settings.ts';
import { HttpError } from '../../http/http-error.ts';
import { getHeader } from '../../http/request-headers.ts';
import type { RequestContext } from '../route.ts';
import { removeMismatchedKeys } from './client-keys.ts';
import { type Endpoint, findEndpoint } from './find-endpoint.ts';
import { getProvider, type Provider } from './providers.ts';
import { selectProvider } from './select-provider.ts';

/** A `..` segment would escape the base URL's path, possibly to another provider behind the same gateway. */
const PARENT_SEGMENT = /[/\\](?:\.|%2e){2}(?:[/\\]|$)/i;

export interface UpstreamTarget {
  name: string;
  provider: Provider;
  url: URL;
  /** Set if the run specifies the upstream, which is then exempt from the SSRF guard. */
  trustedOrigin?: string;
  /** Whether the upstream comes from the run and differs from the one in the server's settings. */
  isCustomUpstream: boolean;
  endpoint?: Endpoint;
}

export function findTarget(context: RequestContext, settings: Settings): UpstreamTarget {
  const { request, query, run } = context;
  if (PARENT_SEGMENT.test(context.path)) throw new HttpError(400, 'bad_path', 'Remove the ".." from the path.');
  const { name, path } = selectProvider(context, settings);
  const provider = getProvider(name, settings);
  const configuredUrl = provider.getBaseUrl(settings, { path, authorization: getHeader(request, 'authorization') });
  const baseUrl = run?.upstreams[name] ?? configuredUrl;
  if (!baseUrl) {
    const settingKey = `providers.${name.replace('/', '.')}.base_url`;
    throw new HttpError(404, 'unknown_provider', `This request is for ${name}. Set ${settingKey} in caveman.yaml.`);
  }

  const url = new URL(baseUrl);
  url.pathname = provider.joinPath(url.pathname.replace(/\/+$/, ''), path, query);
  url.search = url.search && query ? `${url.search}&${query.slice(1)}` : url.search || query;
  removeMismatchedKeys(context, url);
  return {
    name,
    provider,
    url,
    trustedOrigin: run?.upstreams[name] && url.origin,
    isCustomUpstream: baseUrl !== configuredUrl,
    endpoint: findEndpoint(path),
  };
}
