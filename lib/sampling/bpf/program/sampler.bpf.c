// Takes samples in the kernel, where the whole stack can be copied. It does not unwind.

#include "sampling/bpf/program/interpreter.h"
#include "sampling/bpf/program/kernel_name.h"
#include "sampling/bpf/program/kernel_types.h"
#include "sampling/bpf/program/new_code.h"
#include "sampling/bpf/program/sample_header.h"
#include "sampling/bpf/program/sleeper.h"
#include "sampling/bpf/program/task.h"
#include "sampling/bpf/program/user_stack.h"

// The kernel lends the helpers that read memory only to programs that say this.
char program_license[] SEC("license") = "Dual BSD/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, uint32_t);
  __type(value, uint64_t);
} dropped SEC(".maps");

// The threads whose sleep counts, by their ids.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 16384);
  __type(key, int32_t);
  __type(value, struct BpfSleeper);
} sleepers SEC(".maps");

static __always_inline void count_drop(void) {
  const uint32_t only_key = 0;
  uint64_t* count = bpf_map_lookup_elem(&dropped, &only_key);
  if (count) __sync_fetch_and_add(count, 1);
}

static __always_inline bool is_filling(void) {
  return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >
         bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4;
}

// The reader drains the ring on a timer. Waking it would cost the target more than the sample does,
// so that is done only when the ring is a quarter full.
static __always_inline uint64_t wake_if_filling(void) {
  return is_filling() ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// The id of the counter that was opened, not that of a thread's inherited copy.
static __always_inline uint64_t counter_id(struct bpf_perf_event_data* overflow) {
  struct perf_event* event = BPF_CORE_READ((struct bpf_perf_event_data_kern*)overflow, event);
  struct perf_event* original = BPF_CORE_READ(event, parent);
  return original ? BPF_CORE_READ(original, id) : BPF_CORE_READ(event, id);
}

static __always_inline void describe_overflow(struct bpf_perf_event_data* overflow,
                                              struct BpfSampleHeader* header) {
  header->counter = counter_id(overflow);
  header->weight = overflow->sample_period;
  const long bytes =
      bpf_get_stack(overflow, header->kernel_frames, sizeof header->kernel_frames, 0);
  if (bytes > 0) header->kernel_frame_count = (uint64_t)bytes / sizeof(uint64_t);
}

// Samples the running task: at a counter's overflow or, without one, as it goes to sleep.
// Returns false if it got no room in the ring.
static __always_inline bool take_sample(struct bpf_perf_event_data* overflow, bool has_overflow) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!may_sample(task)) return true;
  const int32_t tid = visible_id(task);
  const int32_t pid = visible_id(BPF_CORE_READ(task, group_leader));
  if (tid == 0) return true;

  const bpf_user_pt_regs_t* registers = (const void*)bpf_task_pt_regs(task);
  const bool has_registers = !has_overflow || are_current(registers, overflow);
  const uint64_t sp = has_registers ? stack_pointer_in(registers) : 0;
  const uint32_t stack_bytes = sp && BPF_CORE_READ(task, mm) ? stack_copy_bytes(task, sp) : 0;
  const struct InterpreterLayout* layout = layout_of(task, pid);
  const struct FoundFrames* found = find_interpreter_frames(task, layout, pid, tid, has_overflow);
  const uint64_t frame_count = found ? smaller(found->count, max_interpreter_frames) : 0;
  const uint64_t frame_bytes = frame_count * sizeof(struct InterpreterFrame);
  const uint32_t frames_at = sizeof(struct BpfSampleHeader) + stack_bytes;
  const uint32_t block_count = found ? found->new_code_count * copied_blocks_of_code : 0;
  const uint32_t blocks_at = frames_at + frame_bytes;

  struct bpf_dynptr record;
  bpf_ringbuf_reserve_dynptr(&ring, blocks_at + block_count * sizeof(struct CopiedBlock), 0,
                             &record);
  struct BpfSampleHeader* header = bpf_dynptr_data(&record, 0, sizeof *header);
  if (!header) {
    bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
    return false;
  }
  header->time = bpf_ktime_get_ns();
  header->counter = header->weight = 0;
  header->pid = pid;
  header->tid = tid;
  header->stack_bytes = stack_bytes;
  header->kernel_frame_count = 0;
  header->interpreter_frame_count = frame_count;
  header->interpreter_is_cut = found && found->is_cut;
  header->copied_block_count = block_count;
  if (found) {
    bpf_dynptr_write(&record, frames_at, (void*)found->frames, frame_bytes, 0);
    copy_new_code(&record, blocks_at, layout, found);
  }
  number_as_dwarf(registers, header->registers);
  if (has_overflow) describe_overflow(overflow, header);
  copy_stack(&record, sp, stack_bytes);

  const bool has_new_code =
      is_new_code(pid, start_of_piece(header->registers[program_counter_number])) ||
      block_count > 0;
  const bool must_wake = has_new_code && may_wake_reader(header->time);
  bpf_ringbuf_submit_dynptr(&record, must_wake ? BPF_RB_FORCE_WAKEUP : wake_if_filling());
  return true;
}

// Global, so that it is verified once however often it is tried.
__noinline int sample_overflow(struct bpf_perf_event_data* overflow) {
  return take_sample(overflow, true);
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data* overflow) {
  // Hardware counters interrupt with an NMI, which may not wait for the ring's lock. So it gets no
  // room if another CPU takes a sample at the same instant, and must try again.
  enum { tries = 4 };
  for (int attempt = 0; attempt < tries; ++attempt) {
    if (sample_overflow(overflow)) return 0;  // The counter's own ring gets no copy.
    if (is_filling()) break;
  }
  count_drop();
  return 0;
}

static __always_inline void note_sleep(struct task_struct* task, uint64_t state) {
  const int32_t tid = visible_id_of_trusted(task);
  struct BpfSleeper* sleeper = bpf_map_lookup_elem(&sleepers, &tid);
  if (!sleeper) return;
  if (state & TASK_DEAD) {
    bpf_map_delete_elem(&sleepers, &tid);
    return;
  }
  if (!may_sample(task)) return;

  const uint64_t now = bpf_ktime_get_ns();
  sleeper->gap = now - sleeper->last_sleep;
  sleeper->asleep_since = sleeper->last_sleep = now;
  // The chance of a stack is gap / period, so there is at most one in a period on average.
  if (bpf_get_prandom_u32() % settings.sleep_period >= sleeper->gap) return;
  sleeper->must_report_wake_up = true;
  if (!take_sample(0, false)) count_drop();
}

static __always_inline void note_wake_up(struct task_struct* task) {
  const int32_t tid = visible_id_of_trusted(task);
  struct BpfSleeper* sleeper = bpf_map_lookup_elem(&sleepers, &tid);
  if (!sleeper || !(sleeper->asleep_since || sleeper->must_report_wake_up)) return;
  // Not may_sample(): a sleep must end even if its process is no longer dumpable.
  if (!is_our_users(task)) return;

  const uint64_t now = bpf_ktime_get_ns();
  const uint64_t length = now - sleeper->asleep_since;
  if (length < shortest_reported_sleep_ns && !sleeper->must_report_wake_up) {
    sleeper->unreported += length;
  } else {
    struct BpfWakeUp record = {now, tid, *sleeper};
    if (bpf_ringbuf_output(&ring, &record, sizeof record, wake_if_filling()) != 0) count_drop();
    sleeper->unreported = sleeper->must_report_wake_up = 0;
  }
  sleeper->asleep_since = 0;
}

// The tracepoint's arguments.
struct Switch {
  uint64_t is_preempted;
  struct task_struct* previous;
  struct task_struct* next;
  uint64_t previous_state;  // 0 if it could go on running.
};

// Runs at every context switch on the machine. A thread that is not followed costs one lookup.
SEC("tp_btf/sched_switch")
int on_switch(struct Switch* change) {
  if (!change->is_preempted && change->previous_state != 0) {
    note_sleep(change->previous, change->previous_state);
  }
  note_wake_up(change->next);
  return 0;
}

struct Fork {
  struct task_struct* parent;
  struct task_struct* child;
};

// New threads and processes are followed from their start, as their counters are.
SEC("tp_btf/sched_process_fork")
int on_fork(struct Fork* fork) {
  const int32_t parent = visible_id_of_trusted(fork->parent);
  if (!bpf_map_lookup_elem(&sleepers, &parent) || !may_sample(fork->parent)) return 0;
  const int32_t child = visible_id_of_trusted(fork->child);
  const struct BpfSleeper awake = {};
  bpf_map_update_elem(&sleepers, &child, &awake, BPF_ANY);
  return 0;
}

// Attached to nothing: the reader calls it.
SEC("syscall")
int name_kernel_address(struct BpfKernelName* name) {
  static const char format[] = "%ps";
  // On the stack, as Linux 6.1 lets no helper write to a program's argument.
  struct BpfKernelName copy = {.address = name->address};
  bpf_snprintf(copy.text, sizeof copy.text, format, (void*)&copy.address, sizeof copy.address);
  *name = copy;
  return 0;
}
