import { defineAdapterSuite } from './adapter-suite.ts';

await defineAdapterSuite('test/frameworks');
