# Waits for tasks at several lines, runs beside one, and sets off collections.

const CLOCK_THREAD_CPUTIME_ID = 3

function cpu_seconds()
    time = Ref((0, 0))
    ccall(:clock_gettime, Cint, (Cint, Ptr{Cvoid}), CLOCK_THREAD_CPUTIME_ID, time)
    time[][1] + time[][2] / 1e9
end

@noinline function spin(seconds)
    stop = cpu_seconds() + seconds
    while cpu_seconds() < stop
        sink[] = sum(sqrt, 1:5000)
        GC.safepoint()
    end
end

@noinline in_loop(seconds) = spin(seconds)
@noinline in_task(seconds) = spin(seconds)
@noinline in_first(seconds) = spin(seconds)
@noinline in_second(seconds) = spin(seconds)
@noinline in_background(seconds) = spin(seconds)

function threaded(seconds)
    Threads.@threads for _ in 1:2  # line: threads
        in_loop(seconds)
    end
end

function spawned(seconds)
    task = Threads.@spawn in_task(seconds)
    fetch(task)  # line: fetch
end

function alternate(rounds)
    for _ in 1:rounds
        Threads.@threads for _ in 1:2  # line: first
            in_first(0.003)
        end
        Threads.@threads for _ in 1:2  # line: second
            in_second(0.001)
        end
    end
end

function beside(seconds)
    task = Threads.@spawn in_background(seconds)
    while !istaskdone(task)
        spin(0.001)
    end
end

function collect_garbage(seconds)
    stop = cpu_seconds() + seconds
    while cpu_seconds() < stop
        GC.gc()  # line: collect
    end
end

@noinline function main(scale)
    threaded(0.7scale)
    spawned(0.4scale)
    beside(0.3scale)
    collect_garbage(0.3scale)
    alternate(round(Int, 160scale))
end

# Before Julia 1.12, a top-level statement has no frame.
@noinline run_all(scale) = main(scale)  # line: main

const sink = Ref(0.0)
run_all(0.01)
println("ready")
flush(stdout)
readline()
run_all(1.0)
