! Works in a procedure of a module, which the program reaches through an external one.
module solver
    real(8), volatile :: sink
contains
    subroutine relax(times)
        do i = 1, times
            sink = sink + i
        end do
    end subroutine
end module

subroutine smooth(times)
    use solver
    call relax(times)
    sink = 0
end subroutine

program simulate
    call smooth(30000000)
end program
