# planted.jl FAULT [mended]: as planted.py, for Julia.

const MENDED = "mended" in ARGS

cpu_time() = ccall(:clock, Clong, ()) / 1e6

function repeat_for(f::F, seconds) where {F}
    stop = cpu_time() + seconds
    rounds = 0
    while cpu_time() < stop
        f()
        rounds += 1
    end
    rounds
end

struct Cell{T}
    value::T
end

function total(cells)
    sum = 0
    for cell in cells
        sum += cell.value % 7  # line: dispatch
    end
    sum
end

function dispatch()
    typed = [Cell(i) for i in 1:20_000]
    cells = MENDED ? typed : [Cell{Any}(i) for i in 1:20_000]
    result = Ref(total(cells) + total(typed))
    needed = 0.2 / repeat_for(() -> result[] += total(typed), 0.2)
    timed = @timed repeat_for(() -> result[] += total(cells), 3)
    (3 - timed.gctime - timed.value * needed) / cpu_time()
end

function garbage()
    kept = [[i] for i in 1:1_000_000]
    function step()
        for i in eachindex(kept)
            MENDED ? (kept[i][1] += 1) : (kept[i] = kept[i] .+ 1)  # line: garbage
        end
    end
    (@timed repeat_for(step, 3)).gctime / cpu_time()
end

function compile()
    result = Ref(0)
    size = Ref(0)
    function step()
        size[] = MENDED ? 3 : size[] + 1
        result[] += Base.invokelatest(scaled, Val(size[]), 1:1000)  # line: compile
    end
    (@timed repeat_for(step, MENDED ? 8 : 3)).compile_time / cpu_time()
end

scaled(::Val{N}, range) where {N} = sum(x -> hash(x * N) % 1001, range)

function healthy()
    values = collect(UInt(1):UInt(1000))
    repeat_for(() -> sort!(map!(hash, values, values); alg = QuickSort), 8)
end

println(getfield(Main, Symbol(ARGS[1]))())
