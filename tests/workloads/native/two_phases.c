// Spends its time in a library until a line arrives on stdin; then in its own code, until the next.
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

static char buffer[1 << 20];

OWN_FRAME static void clear(void) {
  memset(buffer, 0, sizeof buffer);
  NO_TAIL_CALL();
}

OWN_FRAME static void first_phase(void) {
  for (int i = 0; i < 30; ++i) clear();
  NO_TAIL_CALL();
}

OWN_FRAME static void second_phase(void) { spin(0.001); }

static int told_to_go_on(void) {
  char line[16];
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) == 1 && read(STDIN_FILENO, line, sizeof line) >= 0;
}

int main(void) {
  puts("ready");
  fflush(stdout);
  while (!told_to_go_on()) first_phase();
  while (!told_to_go_on()) second_phase();
}
