#include "sampling/bpf/bpf_channel.h"

#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <thread>

#include <bpf/bpf.h>

#include "sampling/bpf/program/kernel_name.h"
#include "sampling/bpf/program/sample_header.h"

namespace hotline {
namespace {

static_assert(arch::register_count <= max_register_count);

template <class Word>
std::atomic_ref<Word> shared_word(const MemoryMap& map, size_t offset = 0) {
  return std::atomic_ref(*reinterpret_cast<Word*>(map.bytes().subspan(offset).data()));
}

}  // namespace

Result<BpfChannel> BpfChannel::open(Access& access, const BpfRequest& request) {
  auto files = access.open_bpf(request);
  if (!files) return files.error();
  const int ring = files->fds[BpfFiles::ring].get();
  auto consumer = MemoryMap::create(ring, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED);
  if (!consumer) return consumer.error();
  // libbpf's reader maps the data twice over, which doubles our resident size.
  auto producer =
      MemoryMap::create(ring, page_size() + request.ring_bytes, PROT_READ, MAP_SHARED, page_size());
  if (!producer) return producer.error();
  return BpfChannel(std::move(*files), std::move(*consumer), std::move(*producer));
}

void BpfChannel::drain(const RecordVisitor& visit) {
  const Bytes data = producer_.bytes().subspan(page_size());
  const auto read_to = shared_word<uint64_t>(consumer_);
  const uint64_t end = shared_word<uint64_t>(producer_).load(std::memory_order_acquire);
  for (uint64_t position = read_to.load(); position < end;) {
    const auto header = shared_word<uint32_t>(producer_, page_size() + position % data.size());
    const uint32_t state = header.load(std::memory_order_acquire);
    if ((state & BPF_RINGBUF_BUSY_BIT) != 0) {
      // The record is still being written. Wait for it: its writer cannot be preempted, and the
      // records behind it belong to this round.
      std::this_thread::yield();
      continue;
    }
    const uint32_t size = state & ~BPF_RINGBUF_DISCARD_BIT;
    position += BPF_RINGBUF_HDR_SZ;
    if (size == state) visit_ring_record(data, position, size, visit);
    position += (size + 7) & ~7U;
    read_to.store(position, std::memory_order_release);
  }
}

uint64_t BpfChannel::dropped() const {
  const uint32_t only_key = 0;
  uint64_t count = 0;
  bpf_map_lookup_elem(fd(BpfFiles::dropped), &only_key, &count);
  return count;
}

std::optional<BpfSleeper> BpfChannel::sleeper(pid_t tid) const {
  BpfSleeper entry{};
  if (bpf_map_lookup_elem(fd(BpfFiles::sleepers), &tid, &entry) != 0) return std::nullopt;
  return entry;
}

bool BpfChannel::add_sleeper(pid_t tid, const BpfSleeper& entry) const {
  return bpf_map_update_elem(fd(BpfFiles::sleepers), &tid, &entry, BPF_NOEXIST) == 0;
}

void BpfChannel::remove_sleeper(pid_t tid) const {
  bpf_map_delete_elem(fd(BpfFiles::sleepers), &tid);
}

void BpfChannel::set_interpreter(pid_t pid, const InterpreterLayout* layout) const {
  if (layout != nullptr) {
    bpf_map_update_elem(fd(BpfFiles::interpreters), &pid, layout, BPF_ANY);
  } else {
    bpf_map_delete_elem(fd(BpfFiles::interpreters), &pid);
  }
}

std::optional<std::string> BpfChannel::kernel_symbol_at(Address address) const {
  BpfKernelName name{.address = address.value()};
  bpf_test_run_opts call;
  std::memset(&call, 0, sizeof call);  // libbpf checks the padding too.
  call.sz = sizeof call;
  call.ctx_in = &name;
  call.ctx_size_in = sizeof name;
  if (bpf_prog_test_run_opts(fd(BpfFiles::kernel_namer), &call) != 0) return std::nullopt;
  return name.text;
}

std::optional<Switch> start_of_sleep(pid_t tid, const BpfSleeper& sleeper) {
  if (sleeper.asleep_since == 0) return std::nullopt;
  return Switch{.time = Timestamp(Duration(sleeper.asleep_since)),
                .tid = tid,
                .goes_to_sleep = true,
                .gap = Duration(sleeper.gap)};
}

std::vector<Switch> decode_bpf_wake_up(Bytes bytes) {
  if (bytes.size() != sizeof(BpfWakeUp)) return {};
  const auto record = *load<BpfWakeUp>(bytes);
  const Switch end{.time = Timestamp(Duration(record.time)),
                   .tid = static_cast<pid_t>(record.tid),
                   .unreported = Duration(record.sleeper.unreported)};
  if (const auto start = start_of_sleep(end.tid, record.sleeper)) return {*start, end};
  return {end};
}

std::optional<Record> decode_bpf_sample(Bytes bytes) {
  ByteReader reader(bytes);
  const auto header = reader.read<BpfSampleHeader>();
  const Bytes pieces = reader.take(header.stack_bytes);
  ByteReader frames(reader.take(header.interpreter_frame_count * sizeof(InterpreterFrame)));
  ByteReader blocks(reader.take(header.copied_block_count * sizeof(CopiedBlock)));
  if (!reader.ok() || header.kernel_frame_count > max_kernel_frames ||
      pieces.size() % stack_piece_bytes != 0) {
    return std::nullopt;
  }

  Sample sample{.weight = header.weight, .off_cpu = header.counter == 0};
  for (const uint64_t address : std::span(header.kernel_frames).first(header.kernel_frame_count)) {
    if (address < PERF_CONTEXT_MAX) sample.kernel_frames.emplace_back(address);
  }
  if (!pieces.empty()) {
    for (unsigned number = 0; number < arch::register_count; ++number) {
      sample.registers.set(number, header.registers[number]);
    }
    const Bytes used = pieces.subspan(sample.registers.sp().value() % stack_piece_bytes);
    sample.stack = SharedArray(used);
  }
  std::vector<InterpreterFrame> calls(header.interpreter_frame_count);
  for (InterpreterFrame& call : calls) call = frames.read<InterpreterFrame>();
  sample.interpreter.frames = calls;
  sample.interpreter.copies.resize(header.copied_block_count);
  for (CopiedBlock& block : sample.interpreter.copies) block = blocks.read<CopiedBlock>();
  sample.interpreter.cut = header.interpreter_is_cut != 0;
  return Record{
      .event = {Timestamp(Duration(header.time)), header.pid, header.tid, std::move(sample)},
      .writer = header.tid,
      .counter = header.counter,
      .is_sleep_stack = header.counter == 0};
}

}  // namespace hotline
