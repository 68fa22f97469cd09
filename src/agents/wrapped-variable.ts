/** Set in every wrapped run. It is a separate module because the hook imports it and must load nothing else. */
export const WRAPPED_VARIABLE = 'CAVEMAN_WRAPPED';
