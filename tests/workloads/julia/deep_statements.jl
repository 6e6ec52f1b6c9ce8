# Two top-level statements, each under more stack than a sample copies.

@noinline function bottom()
    stop = ccall(:clock, Clong, ()) + 500_000
    value = rand()
    while ccall(:clock, Clong, ()) < stop
        for _ in 1:10_000
            value = sqrt(value + 1)
        end
    end
    value
end

@noinline function descend(depth)
    room = Ref{NTuple{128,Int}}()  # It does not escape, so it takes 1 KiB of the frame.
    GC.@preserve room begin
        ccall(:time, Int, (Ptr{Cvoid},), Base.unsafe_convert(Ptr{Cvoid}, room))
        (depth > 0 ? descend(depth - 1) : bottom()) + room[][1]
    end
end

@noinline early() = descend(100) + 1
@noinline late() = descend(120) + 2

early()  # early
late()  # late
