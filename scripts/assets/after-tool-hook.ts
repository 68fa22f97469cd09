import { bundleHook } from '../bundle-hook.ts';

await bundleHook(
  {
    'after-tool': 'src/hooks/after-tool.ts',
    'after-tool-answer': 'src/hooks/handle-after-tool.ts',
    'after-tool-postgres': 'src/store/postgres/driver.ts',
    'after-tool-yaml': 'src/util/parse-yaml-documents.ts',
  },
  {
    './postgres/driver.ts': 'after-tool-postgres',
    '../util/parse-yaml-documents.ts': 'after-tool-yaml',
  },
);
