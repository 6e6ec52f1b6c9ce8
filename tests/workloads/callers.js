// Two callers of one function do 3:1 work. Run with --no-turbo-inlining, or they absorb it.
function work(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum + i * 7) % 1000003;
  return sum;
}

function heavy() { return work(300000) + 1; }

function light() { return work(100000) + 1; }

function main() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 2e6) heavy() + light();
}

main();
