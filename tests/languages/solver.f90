! Works in a procedure of a module, which the program reaches through an external one.
module solver
    real(8), volatile :: sink
contains
    subroutine relax(nsteps)
        do i = 1, nsteps
            sink = sink + i
        end do
    end subroutine
end module

subroutine smooth(nsteps)
    use solver
    call relax(nsteps)
    sink = 0
end subroutine

program simulate
    call smooth(30000000)
end program
