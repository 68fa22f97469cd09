import { createMiddlewareRuntime } from 'caveman-ts/middleware';

export const runtime = 'edge';

export async function GET() {
  return Response.json(await createMiddlewareRuntime().ready().catch(String));
}
