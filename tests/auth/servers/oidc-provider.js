// oidc-provider as an authorization server on loopback, with its development forms. It prints its issuer.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { parseArgs } from "node:util";
import Provider from "oidc-provider";

const text = { type: "string" };
const { values } = parseArgs({ options: { http: text, lifetime: text, "signer-jwk": text } });
const server = createServer().listen(Number(values.http), "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const enabled = { enabled: true };
const service = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };
const signer = { token_endpoint_auth_method: "private_key_jwt", jwks: { keys: [JSON.parse(values["signer-jwk"])] } };
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["for tests only"] },
  ttl: { AccessToken: Number(values.lifetime) },
  scopes: ["openid", "offline_access", "mcp:read"],
  clients: [
    { ...service, client_id: "robot", client_secret: "s3 cret:+" },
    { ...service, ...signer, client_id: "signer" },
  ],
  features: {
    clientCredentials: enabled,
    deviceFlow: enabled,
    registration: enabled,
    revocation: enabled,
    resourceIndicators: {
      ...enabled,
      getResourceServerInfo: (_context, audience) => ({ audience, scope: "mcp:read", accessTokenFormat: "jwt" }),
    },
  },
});
server.on("request", provider.callback());
process.stdout.write(`${issuer}\n`);
