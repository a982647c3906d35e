// A thread in a module's process. It ends the process in two cases that a busy module would not notice:
// the service has died, or memory outside the heap, which Node does not limit, has outgrown the heap's limit.
import { workerData } from "node:worker_threads";

const { servicePid, mostBytes } = workerData;

setInterval(() => {
  if (process.ppid !== servicePid || process.memoryUsage.rss() > mostBytes) process.kill(process.pid, "SIGKILL");
}, 100);
