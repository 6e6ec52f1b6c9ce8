// Records the running thread's interpreter frames, by the layout that user space has supplied.
#pragma once

#include "sampling/bpf/program/kernel_types.h"
#include "sampling/bpf/program/new_code.h"
#include "sampling/bpf/program/task.h"
#include "sampling/bpf/program/user_memory.h"
#include "user_context.h"

// After user_memory.h, which defines what it needs.
#include "sampling/interpreter/interpreter_walk.h"

// On every architecture, the C library's descriptor of a thread ends at the thread pointer or
// begins there, and is smaller than this.
#define PTHREAD_BYTES 4096

// By the process's id.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 4096);
  __type(key, int32_t);
  __type(value, struct InterpreterLayout);
} interpreters SEC(".maps");

// All that the loops below change is kept in this map value. Linux 6.1 verifies a loop's body once,
// and drops as dead code the branches that the values on the stack rule out in the first round.
struct FoundFrames {
  uint64_t next_interpreter;
  uint64_t next_thread;
  uint64_t thread;  // The state that is walked.
  struct InterpreterWalk walk;
  uint64_t last_code;
  uint64_t last_identity;
  uint32_t count;
  uint32_t is_cut;
  uint32_t new_code_count;
  uint64_t new_codes[max_copied_codes];
  struct InterpreterFrame frames[max_interpreter_frames];
};

// A record's size must be known before it is written, so the frames go here first. There is an
// entry for each of the two programs.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, uint32_t);
  __type(value, struct FoundFrames);
} found_frames SEC(".maps");

struct FrameSearch {
  const struct InterpreterLayout* layout;
  struct InterpreterMemory* memory;
  struct FoundFrames* found;
  uint64_t thread_pointer;
  int32_t pid;
};

enum { go_on, stop };  // What a step tells bpf_loop().

// Begins the walk if this is a state of the running thread that has frames.
static __always_inline bool try_thread(struct FrameSearch* search, uint64_t thread) {
  const struct InterpreterLayout* layout = search->layout;
  const uint64_t pthread = interpreter_pointer(search->memory, thread, layout->thread_pthread);
  if (search->thread_pointer - pthread >= PTHREAD_BYTES) return false;

  struct InterpreterWalk* walk = &search->found->walk;
  begin_interpreter_walk(search->memory, layout, thread, walk);
  // A shim may be all that an idle state has.
  if (is_interpreter_shim(search->memory, layout, walk->frame)) {
    walk->frame = interpreter_pointer(search->memory, walk->frame, layout->frame_previous);
  }
  search->found->thread = thread;
  return walk->frame != 0;
}

static long visit_thread(uint32_t step __attribute__((unused)), struct FrameSearch* search) {
  const struct InterpreterLayout* layout = search->layout;
  struct FoundFrames* found = search->found;
  const uint64_t thread = found->next_thread;
  if (thread == 0) {
    const uint64_t interpreter = found->next_interpreter;
    if (interpreter == 0) return stop;
    found->next_thread =
        interpreter_pointer(search->memory, interpreter, layout->interpreter_threads);
    found->next_interpreter =
        interpreter_pointer(search->memory, interpreter, layout->interpreter_next);
    return go_on;
  }
  found->next_thread = interpreter_pointer(search->memory, thread, layout->thread_next);
  return try_thread(search, thread) ? stop : go_on;
}

// Where each thread's state was last found, so that a sample need not search a long list. Threads
// can share an entry, so it is only a hint.
static uint64_t last_states[max_interpreter_threads];

static __always_inline void find_thread(struct FrameSearch* search, int32_t tid) {
  struct FoundFrames* found = search->found;
  found->walk.frame = found->thread = found->next_thread = 0;
  found->next_interpreter = interpreter_pointer(search->memory, search->layout->interpreters, 0);
  // A thread can have frames in several interpreters, and the newest has the innermost.
  const bool is_only_interpreter = interpreter_pointer(search->memory, found->next_interpreter,
                                                       search->layout->interpreter_next) == 0;
  uint64_t* last_state = &last_states[(uint32_t)tid % max_interpreter_threads];
  if (is_only_interpreter && try_thread(search, *last_state)) return;
  bpf_loop(max_interpreter_threads, visit_thread, search, 0);
  if (found->walk.frame != 0) *last_state = found->thread;
}

// Global, so that it is verified once. Linux 6.18 verifies a loop's body anew for each state that
// reaches it, and this would take it past its limit. A global function must expect null pointers.
__noinline uint64_t identify_code(struct InterpreterMemory* memory,
                                  const struct InterpreterLayout* layout, uint64_t code) {
  return memory && layout ? interpreter_code_identity(memory, layout, code) : 0;
}

static long visit_frame(uint32_t step __attribute__((unused)), struct FrameSearch* search) {
  struct FoundFrames* found = search->found;
  struct InterpreterFrame frame;
  if (found->walk.frame == 0) return stop;
  if (!step_interpreter_walk(search->memory, search->layout, &found->walk, &frame)) return go_on;

  const uint64_t index = found->count;
  if (frame.code == 0 || index >= max_interpreter_frames) {
    found->is_cut = true;  // By a page that is not resident, or by the limit.
    return stop;
  }
  if (frame.code != found->last_code) {  // Deep stacks are mostly recursion.
    found->last_code = frame.code;
    found->last_identity = identify_code(search->memory, search->layout, frame.code);
    const uint64_t known = found->new_code_count;
    if (is_new_code(search->pid, frame.code ^ found->last_identity) && known < max_copied_codes) {
      found->new_codes[known] = frame.code;
      found->new_code_count = known + 1;
    }
  }
  frame.code_identity = found->last_identity;
  found->frames[index] = frame;
  found->count = index + 1;
  return go_on;
}

// A forked child uses its parent's layout until user space has heard of the child and added its
// own.
static __always_inline const struct InterpreterLayout* layout_of(struct task_struct* task,
                                                                 int32_t pid) {
  const struct InterpreterLayout* own = bpf_map_lookup_elem(&interpreters, &pid);
  if (own) return own;
  struct task_struct* parent = BPF_CORE_READ(task, real_parent);
  if (BPF_CORE_READ(parent, mm, start_stack) != BPF_CORE_READ(task, mm, start_stack)) return 0;
  const int32_t parent_pid = visible_id(BPF_CORE_READ(parent, group_leader));
  return bpf_map_lookup_elem(&interpreters, &parent_pid);
}

// Null if the process has no interpreter. `program` is 0 or 1.
static __always_inline const struct FoundFrames* find_interpreter_frames(
    struct task_struct* task, const struct InterpreterLayout* layout, int32_t pid, int32_t tid,
    uint32_t program) {
  struct FrameSearch search = {
      .layout = layout, .found = bpf_map_lookup_elem(&found_frames, &program), .pid = pid};
  if (!search.layout || !search.found) return 0;
  search.memory = fresh_user_memory(program);
  if (!search.memory) return 0;
  search.found->last_code = search.found->count = search.found->new_code_count = 0;
  search.found->is_cut = false;
  search.thread_pointer = thread_pointer(task);
  find_thread(&search, tid);
  bpf_loop(max_interpreter_steps, visit_frame, &search, 0);
  return search.found;
}

enum { copied_blocks_of_code = copied_objects_of_code * blocks_of_copied_object };

static __always_inline void copy_object(struct CopiedBlock* blocks, uint64_t object) {
  for (uint64_t number = 0; number < blocks_of_copied_object; ++number) {
    struct CopiedBlock* block = &blocks[number];
    const uint64_t start = (object & -(uint64_t)copied_block_bytes) + number * copied_block_bytes;
    const long error = bpf_probe_read_user(block->bytes, copied_block_bytes, (const void*)start);
    block->address = start & ~(error >> 63);  // Without a branch, for the verifier's sake.
  }
}

static __always_inline uint64_t pointer_at(uint64_t address) {
  uint64_t pointer = 0;
  bpf_probe_read_user(&pointer, sizeof pointer, (const void*)address);
  return pointer;
}

// Writes the blocks of each new code object to `record`, from `offset` on.
static __always_inline void copy_new_code(struct bpf_dynptr* record, uint32_t offset,
                                          const struct InterpreterLayout* layout,
                                          const struct FoundFrames* found) {
  enum { bytes_of_code = copied_blocks_of_code * sizeof(struct CopiedBlock) };
  for (uint32_t number = 0; number < max_copied_codes; ++number) {
    struct CopiedBlock* blocks =
        bpf_dynptr_data(record, offset + number * bytes_of_code, bytes_of_code);
    if (!blocks) return;  // The record ends here.
    const uint64_t code = found->new_codes[number];
    copy_object(blocks, code);
    copy_object(blocks += blocks_of_copied_object, pointer_at(code + layout->code_name));
    copy_object(blocks += blocks_of_copied_object, pointer_at(code + layout->code_file));
    copy_object(blocks + blocks_of_copied_object, pointer_at(code + layout->code_lines));
  }
}
