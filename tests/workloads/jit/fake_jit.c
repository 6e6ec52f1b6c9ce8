// Copies a loop into executable memory, announces it, and runs it, as its arguments say. Code is
// named by its offset from a fixed address, so that a test can write perf map lines itself.
//
//   anonymous | memfd PAGES   map, or map again, that many pages; every 64 bytes hold the loop
//   write TEXT                append to the perf map
//   dump OFFSET SIZE NAME     append to the jitdump
//   half-dump OFFSET NAME     the same, running the code before the record is whole
//   register OFFSET NAME      add an object to the GDB JIT list
//   unregister                free the newest one
//   damage cycle|size|freed|garbage   spoil the list at its newest entry
//   early | late OFFSET SECONDS       run the loop from the function of that name
//   fork                      go on in a child
//   ready                     wait for the profiler
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jit/fake_jit_object.h"
#include "workload.h"

static char* const base = (char*)0x200000000;
enum { SlotSize = 64 };

static void check(int ok, const char* what) {
  if (ok) return;
  perror(what);
  exit(1);
}

extern const char __start_loop_code[], __stop_loop_code[];

__attribute__((section("loop_code"), used)) static void loop(long count) {
  while (count-- > 0) __asm__ volatile("");
}

static void copy_loop(void* slot) {
  memcpy(slot, __start_loop_code, __stop_loop_code - __start_loop_code);
}

static void map_code(int in_memfd, size_t pages) {
  const size_t size = pages * getpagesize();
  const int fd = in_memfd ? memfd_create("code", 0) : -1;
  check(!in_memfd || ftruncate(fd, size) == 0, "memfd");
  const int flags = MAP_FIXED | (in_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  check(mmap(base, size, PROT_READ | PROT_WRITE, flags, fd, 0) == base, "mmap");
  for (size_t offset = 0; offset < size; offset += SlotSize) copy_loop(base + offset);
  __builtin___clear_cache(base, base + size);
  check(mprotect(base, size, PROT_READ | PROT_EXEC) == 0, "mprotect");
}

__attribute__((always_inline)) static inline void run(long offset, double seconds) {
  const double end = thread_cpu_seconds() + seconds;
  while (thread_cpu_seconds() < end) ((void (*)(long))(base + offset))(1000000);
}

OWN_FRAME static void early(long offset, double seconds) { run(offset, seconds); }
OWN_FRAME static void late(long offset, double seconds) { run(offset, seconds); }

static void write_bytes(int fd, const void* bytes, size_t size) {
  check(write(fd, bytes, size) == (ssize_t)size, "write");
}

static int open_to_append(const char* format) {
  char path[64];
  snprintf(path, sizeof path, format, getpid());
  const int fd = open(path, O_RDWR | O_CREAT | O_APPEND, 0644);
  check(fd >= 0, path);
  return fd;
}

static void write_perf_map(const char* text) {
  const int fd = open_to_append("/tmp/perf-%d.map");
  write_bytes(fd, text, strlen(text));
  close(fd);
}

static int jitdump(void) {
  static int fd = -1;
  if (fd >= 0) return fd;
  fd = open_to_append("jit-%d.dump");
  const uint32_t header[10] = {0x4A695444, 1, sizeof header, own_header.e_machine, 0, getpid()};
  write_bytes(fd, header, sizeof header);
  check(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED, "marker");
  return fd;
}

static void dump(long offset, size_t size, const char* name, double seconds_half_written) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t address = (uintptr_t)base + offset;
  const size_t name_size = strlen(name) + 1;
  struct {
    uint32_t id, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t virtual_address, address, code_size, index;
  } record = {0,
              sizeof record + name_size + size,
              now.tv_sec * 1000000000ULL + now.tv_nsec,
              getpid(),
              getpid(),
              address,
              address,
              size,
              0};
  write_bytes(jitdump(), &record, sizeof record);
  write_bytes(jitdump(), name, name_size / 2);
  early(offset, seconds_half_written);
  write_bytes(jitdump(), name + name_size / 2, name_size - name_size / 2);
  write_bytes(jitdump(), base + offset, size);
}

struct Entry {
  struct Entry *next, *previous;
  struct FakeJitObject* object;
  uint64_t size;
};

enum Action { Register = 1, Unregister = 2 };

// Local, as in conda's llvmlite.
__attribute__((used)) static volatile struct {
  uint32_t version, action;
  struct Entry *relevant, *first;
} __jit_debug_descriptor = {1};
#define list __jit_debug_descriptor

static void register_object(long offset, const char* name) {
  struct Entry* entry = malloc(sizeof *entry);
  *entry = (struct Entry){list.first, NULL, malloc(sizeof *entry->object), sizeof *entry->object};
  make_fake_jit_object(entry->object, name, (uintptr_t)base + offset);
  copy_loop(entry->object->code);
  if (entry->next) entry->next->previous = entry;
  list.first = list.relevant = entry;
  list.action = Register;
}

static void unregister_newest(void) {
  struct Entry* entry = list.relevant = list.first;
  list.first = entry->next;
  if (entry->next) entry->next->previous = NULL;
  list.action = Unregister;
  free(entry->object);
  free(entry);
}

static int is(const char* word, const char* expected) { return strcmp(word, expected) == 0; }

static void damage(const char* how) {
  struct Entry* last = list.first;
  while (last->next) last = last->next;
  if (is(how, "cycle")) last->next = list.first;
  if (is(how, "size")) list.first->size = 1ULL << 60;
  if (is(how, "freed")) list.first->object = (struct FakeJitObject*)(base - getpagesize());
  if (is(how, "garbage")) memset(list.first->object, 0xA5, list.first->size);
}

static void go_on_in_child(void) {
  if (fork() == 0) return;
  int status;
  exit(wait(&status) < 0 || status != 0);
}

// Returns the next command.
static char** obey(char** word) {
  const char* command = *word++;
  if (is(command, "anonymous") || is(command, "memfd")) {
    map_code(is(command, "memfd"), atol(*word++));
  } else if (is(command, "write")) {
    write_perf_map(*word++);
  } else if (is(command, "dump")) {
    dump(atol(word[0]), atol(word[1]), word[2], 0);
    word += 3;
  } else if (is(command, "half-dump")) {
    dump(atol(word[0]), SlotSize, word[1], 0.2);
    word += 2;
  } else if (is(command, "register")) {
    register_object(atol(word[0]), word[1]);
    word += 2;
  } else if (is(command, "unregister")) {
    unregister_newest();
  } else if (is(command, "damage")) {
    damage(*word++);
  } else if (is(command, "early") || is(command, "late")) {
    (is(command, "early") ? early : late)(atol(word[0]), atof(word[1]));
    word += 2;
  } else if (is(command, "fork")) {
    go_on_in_child();
  } else {
    check(is(command, "ready"), command);
    await_profiler();
  }
  return word;
}

int main(int count, char** words) {
  for (char** word = words + 1; word < words + count;) word = obey(word);
}
