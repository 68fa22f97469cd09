// The official SDKs, for the tests in test/system/sdks. These variables disable their credential lookups over the
// network.
Object.assign(process.env, { AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' });

export { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
export { Anthropic } from '@anthropic-ai/sdk';
export { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
export { Sha256 } from '@aws-crypto/sha256-js';
export * as bedrock from '@aws-sdk/client-bedrock-runtime';
export { GoogleGenAI } from '@google/genai';
export { SignatureV4 } from '@smithy/signature-v4';
export { AzureOpenAI, OpenAI } from 'openai';
export { ResponsesWS } from 'openai/resources/responses/ws';
