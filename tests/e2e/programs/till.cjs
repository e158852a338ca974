// An HTTP server, which prints its port. It needs --expose-gc.
const { execSync } = require("child_process");
const { pbkdf2Sync } = require("crypto");
const fs = require("fs");

function isHeld() {
  return fs.existsSync("held");
}

// These go on for as long as the file "held" exists.
const routes = {
  hashPassword() {
    while (isHeld())
      pbkdf2Sync("secret", "salt", 20000, 32, "sha256");
  },
  tidyUp() {
    while (isHeld())
      globalThis.gc();
  },
  runChild() {
    execSync("while test -e held; do sleep 0.02; done");
  },
};

const server = require("http").createServer(async function serve(request, response) {
  await routes[request.url.slice(1)]();
  response.end("done");
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();
