// Sleeps for 1.5 s beside three threads that only wait, and have nothing but libc on their stacks.
#include <pthread.h>
#include <unistd.h>

int main(void) {
  pthread_t thread;
  for (int i = 0; i < 3; ++i) pthread_create(&thread, NULL, (void* (*)(void*))pause, NULL);
  usleep(1500000);
  return 0;
}
