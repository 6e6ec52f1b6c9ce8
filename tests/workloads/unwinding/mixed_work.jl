# Calls many kinds of library code, forever, under a CPU-time alarm.
using LinearAlgebra

@noinline fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)

function work(matrix, round)
    counts = Dict(string(i) => sin(i) for i in 1:50_000)
    compiled_anew = eval(:(x -> sum(y -> y^2 + $round, x)))
    Base.invokelatest(compiled_anew, sort(collect(values(counts))))
    fetch(Threads.@spawn fib(33) + norm(matrix * matrix \ matrix))
end

const ITIMER_PROF = 2
BLAS.set_num_threads(1)
matrix = rand(400, 400)
work(matrix, 0)
ccall(:setitimer, Cint, (Cint, Ptr{Clong}, Ptr{Cvoid}), ITIMER_PROF, [0, 10_000, 0, 10_000], C_NULL)
for round in Iterators.countfrom()
    work(matrix, round)
end
