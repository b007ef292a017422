// server-everything listens on every interface, has no option against it, and has a tool that
// returns its environment. Keep it on loopback.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
    return listen.call(this, port, "127.0.0.1", ...rest);
};
