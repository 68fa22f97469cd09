import { copyFileSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getStorePath } from '../src/store/open-store.ts';
import { createTempDirectory } from './support/temp-directory.ts';
import { FIXTURE_DIRECTORY, verifyStoreFixture } from './support/verify-store-fixture.ts';

for (const name of globSync('store-format-*.db', { cwd: FIXTURE_DIRECTORY })) {
  test(`${name} opens with its data intact`, async (t) => {
    const home = createTempDirectory();
    copyFileSync(join(FIXTURE_DIRECTORY, name), getStorePath(home));
    await verifyStoreFixture(t, name.replace('.db', '.json'), { CAVEMAN_HOME: home });
  });
}
