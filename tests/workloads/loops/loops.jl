# Loops of many kinds. Prints whether LLVM vectorised each, and runs each for the same CPU time.
using InteractiveUtils

@noinline function triad(a, b)
    @inbounds for i in eachindex(a, b)
        a[i] = 2.5 * b[i] + 1
    end
end

@noinline function squares(a, b)
    total = 0.0
    for i in eachindex(b)
        total += b[i] * b[i]
    end
    a[1] = total
end

@noinline function squares_mended(a, b)
    total = 0.0
    @simd for i in eachindex(b)
        total += b[i] * b[i]
    end
    a[1] = total
end

@noinline function checked(a, b)
    for i in 1:length(a)÷2
        a[i] = b[2i] - b[2i-1]
    end
end

@noinline function roots(a, b)
    @inbounds for i in eachindex(a, b)
        a[i] = sqrt(b[i])
    end
end

@noinline function roots_mended(a, b)
    @inbounds @fastmath for i in eachindex(a, b)
        a[i] = sqrt(b[i])
    end
end

@noinline function sines(a, b)
    @inbounds for i in eachindex(a, b)
        a[i] = sin(b[i])
    end
end

@noinline function smoothing(a, b)
    for i in 2:length(a)
        a[i] = 0.5 * a[i-1] + b[i]
    end
end

cpu_seconds() = ccall(:clock, Clong, ()) / 1e6

const a, b = rand(100_000), rand(100_000)
for kernel in (triad, squares, squares_mended, checked, roots, roots_mended, sines, smoothing)
    code = sprint(code_llvm, kernel, typeof((a, b)))
    println(kernel, " ", occursin("vector.body", code) ? "True" : "False")
    kernel(a, b)
    stop = cpu_seconds() + 0.8
    while cpu_seconds() < stop
        kernel(a, b)
    end
end
