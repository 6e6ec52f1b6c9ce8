// Two callers of one function do 3:1 work. Run with --no-turbo-inlining, or they absorb it.
function work(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum + i * 7) % 1000003;
  return sum;
}

function heavy(size) { return work(3 * size) + 1; }

function light(size) { return work(size) + 1; }

function main() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 2e6) {
    // Rounds of one length could fall into step with the samples.
    const size = 50000 + Math.floor(Math.random() * 100000);
    heavy(size) + light(size);
  }
}

main();
