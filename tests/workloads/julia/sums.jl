# Does what its argument names; with a second argument, after it has waited for the profiler.

cpu_seconds() = ccall(:clock, Clong, ()) / 1e6

function two_sums(whole)
    # Rounds of one length could keep step with the samples.
    x = unsafe_wrap(Array, pointer(whole), rand(100_000:200_000))
    s = 0.0
    for _ in 1:3
        s += sum(x)  # three quarters
        x[1] += 1
    end
    s + sum(x)  # one quarter
end

@noinline function relax!(x; rounds)
    for _ in 1:rounds
        @inbounds @simd for i in eachindex(x)
            x[i] = x[i] / 3 + 1  # loop under macros
        end
    end
end

function threaded(x)
    Threads.@threads for part in [view(x, 1:100_000), view(x, 100_001:200_000)]
        relax!(part; rounds=1000)  # threaded loop
    end
end

function spawned(x)
    wait(Threads.@spawn relax!(x; rounds=1000))  # task
end

function sorted(x)
    sort!(string.(view(x, 1:2000)))  # system image
end

function collected(x)
    GC.gc()  # collection
end

function compiled(x)
    Base.invokelatest(eval(:(y -> sum(z -> z * $(rand()), y))), x)  # compilation
end

function repeat_for(seconds, work, x)
    stop = cpu_seconds() + seconds
    while cpu_seconds() < stop
        work(x)
    end
end

const x = rand(200_000)
const works = [getfield(Main, Symbol(name)) for name in split(ARGS[1], ",")]
if length(ARGS) > 1
    repeat_for(0.01, works[1], x)
    println("ready")
    flush(stdout)
    readline()
end
for work in works
    work(x)
    repeat_for(work === two_sums ? 2.0 : 0.5, work, x)
end
