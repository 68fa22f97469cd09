import { defineErasureTests } from './erasure-suite.fixture.ts';

defineErasureTests(() => ({}));
