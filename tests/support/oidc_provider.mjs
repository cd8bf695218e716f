// Runs npm's oidc-provider on loopback, with its own login pages, and prints its URL.
// Arguments: the folder that it is installed in, and the clients and accounts as JSON.
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [folder, given] = process.argv.slice(2);
const { clients, accounts } = JSON.parse(given);
const { default: Provider } = await import(createRequire(`${folder}/`).resolve("oidc-provider"));

const server = createServer().listen(0, "127.0.0.1", () => {
  // Under another name than the daemon's, so that a browser takes it for another site.
  const issuer = `http://localhost:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients,
    claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
    conformIdTokenClaims: false,
    cookies: { keys: ["only for tests"] },
    features: { deviceFlow: { enabled: true }, revocation: { enabled: true } },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  server.on("request", provider.callback());
  console.log(issuer);
});
