# Julia's LinearAlgebra: BLAS and LAPACK, its generic code in Julia, and many small arrays.

using LinearAlgebra

const dense = [sin(i * j) + 20 * (i == j) for i in 1:300, j in 1:300]

function factorise()
    lu(dense) \ dense
    qr(dense)
end

function spectrum()
    eigen(Symmetric(dense))
    svdvals(dense)
end

function generic()
    exact = Complex{Float16}.(dense[1:60, 1:60])
    exact * exact
    lu(exact)
end

function small_arrays()
    matrix = dense[1:4, 1:4]
    vector = ones(4)
    for _ in 1:10_000
        vector = matrix * vector
        vector /= norm(vector)
    end
end

process_time() = ccall(:clock, Clong, ()) / 1e6

# As timers.py does for Python.
function run_phases(phases...)
    budget = parse(Float64, get(ENV, "ACCURACY_SECONDS", "4")) / length(phases)
    for phase in phases
        precompile(phase, ())  # Or compiling would be timed, though it is not under the phase.
        start = process_time()
        while process_time() - start < budget
            phase()
        end
        println("timer ", phase, " ", process_time() - start)
    end
end

run_phases(factorise, spectrum, generic, small_arrays)
