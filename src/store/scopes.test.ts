import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { openStore } from './open-store.ts';
import { defineScopesSuite } from './scopes-suite.fixture.ts';

defineScopesSuite(async () => openStore(await loadSettings({ CAVEMAN_HOME: createTempDirectory() })));
