# Holds memory in several ways, and prints the MB that each marked line has at the peak.

const MB = 1_000_000
resident() = parse(Int, split(read("/proc/self/statm", String))[2]) * 4096 / MB

mutable struct Particle
    position::NTuple{6,Float64}
end

@noinline churn(count) = sum(ones(150count))  # line: temporary

function hold(count)
    foreach(_ -> churn(count), 1:5)
    GC.gc()
    first = ones(300count)  # line: first
    reserved = Vector{Float64}(undef, 800count)  # line: reserved
    reserved[1:120count] .= 1  # line: filled
    before = resident()
    particles = [Particle(ntuple(_ -> 1.0, 6)) for _ in 1:24count]  # line: objects
    return (first, reserved, particles), resident() - before
end

hold(1)
kept, objects = hold(MB ÷ 8)
Libc.systemsleep(1)
println("""{"resident": $(resident()), "lines": {"temporary": 0, "first": 300, "reserved": 0,
           "filled": 120, "objects": $objects}}""")
