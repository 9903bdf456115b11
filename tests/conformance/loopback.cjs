// Preloaded into the suite, whose servers would otherwise listen on every interface.
const dns = require("node:dns");
const { Server } = require("node:http");

const HOST = "127.0.0.1";
const { listen } = Server.prototype;
const { lookup } = dns;

Server.prototype.listen = function (port, onListening) {
  // The suite reads the port as soon as this returns, but given a host Node binds only after looking it up.
  dns.lookup = (_host, _options, found) => found(null, [{ address: HOST, family: 4 }]);
  try {
    return listen.call(this, port, HOST, onListening);
  } finally {
    dns.lookup = lookup;
  }
};
