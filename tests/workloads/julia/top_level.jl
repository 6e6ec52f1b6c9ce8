# Each kind of top-level statement calls a function that is named by the comment on its line.

for name in (:plain, :assigned, :timed, :elapsed, :assigned_elapsed, :own_macro, :timed_loop,
             :inbounds_loop, :loop, :after_macro, :in_module, :timed_in_module, :evaluated, :included)
    @eval @noinline function $name()
        stop = ccall(:clock, Clong, ()) + 100_000
        value = rand()
        while ccall(:clock, Clong, ()) < stop
            for _ in 1:10_000  # An ordinary user gets no samples of the time in clock()'s system call.
                value = sqrt(value + 1)
            end
        end
        value
    end
end

macro once(work)
    quote
        for _ in 1:1
            $(esc(work))
        end
    end
end

if !isempty(ARGS)
    println("ready")
    flush(stdout)
    readline()
end

plain()  # plain
x = assigned()  # assigned
@time timed()  # timed
@elapsed elapsed()  # elapsed
x = @elapsed assigned_elapsed()  # assigned_elapsed
@once own_macro()  # own_macro
@time for _ in 1:1
    timed_loop()  # timed_loop
end
@inbounds for _ in 1:1
    inbounds_loop()  # inbounds_loop
end
for _ in 1:1
    loop()  # loop
end
let
    @elapsed nothing
    after_macro()  # after_macro
end
eval(:(evaluated()))  # evaluated
include_string(Main, "\n\nincluded()", "text")  # included

module Inner
Main.in_module()  # in_module
@time Main.timed_in_module()  # timed_in_module
end
