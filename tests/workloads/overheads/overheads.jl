# Spends its time in dynamic dispatch, in methods that are dispatched to, and in the garbage
# collector. It prints the CPU seconds of the last part, and of the collections in it.

cpu_seconds() = ccall(:clock, Clong, ()) / 1e6

function repeat_for(seconds, work, argument)
    work(argument)  # Compiling does not count.
    stop = cpu_seconds() + seconds
    while cpu_seconds() < stop
        work(argument)
    end
end

# With this many methods, the compiler leaves the choice to the runtime.
for kind in (Int8, Int16, Int32, Int64, Float32, Float64)
    @eval @noinline instant(::$kind) = nothing
    @eval @noinline slow(x::$kind) = sum(sqrt, 1:100_000) + x
end

function dispatch_often(values)
    for value in values
        instant(value)  # line: dynamic
    end
end

function dispatch_seldom(values)
    for value in values
        slow(value)  # line: passes through
    end
end

function churn(kept)
    for i in eachindex(kept)
        kept[i] = Ref(i)  # line: allocate
    end
end

function finalize_slowly(_)
    finalizer(_ -> slow_finalizer(), Ref(1))
    GC.gc(false)  # line: collect
end

@noinline slow_finalizer() = (sink[] = sum(sqrt, 1:5_000_000))

const sink = Ref(0.0)
const values = repeat(Any[Int8(1), Int16(1), Int32(1), 1, 1f0, 1.0], 20)
const kept = Vector{Any}(undef, 100_000)

# How often Julia collects by itself varies much with the version.
function churn_and_collect(seconds)
    repeat_for(0.7 * seconds, churn, kept)
    repeat_for(0.3 * seconds, GC.gc, true)
end

function timed_churn(seconds)
    start = ccall((:start_timing, "./collection_timer.so"), Cdouble, ())
    churn_and_collect(seconds)  # line: churn
    ccall((:print_times, "./collection_timer.so"), Cvoid, (Cdouble,), start)
end

repeat_for(0.4, dispatch_often, values)
repeat_for(0.3, dispatch_seldom, values)
repeat_for(0.3, finalize_slowly, nothing)
churn(kept)
timed_churn(1.0)
