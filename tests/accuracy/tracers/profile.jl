# Runs the script ARGS[1] under Julia's own profiler, and logs its stacks to ACCURACY_CALLS.
# A line of the log has, between tabs, a stack's samples and each frame's name, file and line.

using Libdl, Profile

# The profiler waits for ever if it stops a thread that holds the lock of libunwind's cache, as one
# does while it throws. So there must be no cache.
const unwind = Libdl.dlopen("libunwind.so.8")
unwind_symbol(name) = Libdl.dlsym(unwind, "_UL$(Sys.ARCH)_$name")
const address_space = unsafe_load(Ptr{Ptr{Cvoid}}(unwind_symbol("local_addr_space")))
ccall(unwind_symbol("set_caching_policy"), Cint, (Ptr{Cvoid}, Cint), address_space, 0)

Profile.init(n = 20_000_000, delay = 0.0002)
@profile include(abspath(ARGS[1]))

addresses = Profile.fetch(include_meta = false)
frames_at = Profile.getdict(addresses)
samples = Dict{String,Int}()
frames = String[]  # From the root.
for address in addresses
    if address == 0  # The end of a sample.
        stack = join(frames, '\t')
        samples[stack] = get(samples, stack, 0) + 1
        empty!(frames)
    else
        for frame in frames_at[address]
            frame.from_c || pushfirst!(frames, "$(frame.func)\t$(frame.file)\t$(frame.line)")
        end
    end
end

open(ENV["ACCURACY_CALLS"], "w") do log
    for (stack, count) in samples
        println(log, count, '\t', stack)
    end
end
