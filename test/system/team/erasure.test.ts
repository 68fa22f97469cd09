import { after } from 'node:test';
import { defineErasureTests } from '../../../src/server/operations/erasure-suite.fixture.ts';
import { startPostgres } from '../../support/postgres.ts';

const postgres = await startPostgres();
after(() => postgres[Symbol.asyncDispose]());

defineErasureTests(async () => ({ CAVEMAN_MIDDLEWARE_DATABASE_URL: await postgres.createDatabase() }));
