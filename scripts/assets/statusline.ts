import { bundleHook } from '../bundle-hook.ts';

await bundleHook({ statusline: 'src/hooks/statusline.ts' }, {});
