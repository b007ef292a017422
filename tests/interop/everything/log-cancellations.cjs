// No tool of server-everything shows that it was cancelled. Its SDK aborts the signal of the
// request that `notifications/cancelled` names, so log that.
const abort = AbortController.prototype.abort;
AbortController.prototype.abort = function (reason) {
    if (new Error().stack.includes("._oncancel ")) {
        console.error("a running request was cancelled");
    }
    return abort.call(this, reason);
};
