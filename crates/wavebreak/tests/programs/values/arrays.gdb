break @filled
run
print vector
print VECTOR(2)
print matrix
print matrix(2, 3)
print matrix(:, 2)
print matrix(1, :)
print matrix(1:2, 2:3)
print vector(2:4)
print vector(::2)
print vector(5:1:-2)
print vector(6)
print matrix(1)
print shifted(-1)
print zeros
print ramp
print wide
print tiny
print huge_one
print light
print heavy
print z
print yes
print no
print word
print word(1:2)
print words
print words(2)
print letter
print grown ==> 'grown'
print grid
print grid(0, 2)
print unset
print unset(1)
print column
print column(2)
print loose
print aim
print *aim
print earth
print earth%at%y
print earth%mass(1)
print earth%next
print earth%next%name
print moon
print path
print path(2)%x
print path%y ==> (2, 4)
print len_trim(word) ==> 4
print word == 'it''s' ==> .TRUE.
print high
print high%x ==> 1
print first
print steps
print physics::steps
print gravity
print field
print &vector
print &light
print/x vector
print lbound(grid)
print ubound(grid)
print lbound(shifted, 1)
print ubound(grid, 3)
print size(grid)
print size(grid, 1)
print shape(matrix)
print rank(matrix)
print allocated(grid)
print allocated(unset)
print associated(column)
print associated(loose)
print associated(aim, goal)
print kind(heavy)
print sizeof(matrix)
print abs(-3)
print abs(-2.5)
print mod(7, 3)
print modulo(-7, 3)
print floor(2.5)
print ceiling(2.5)
print cmplx(1, 2)
print loc(goal) == loc(*aim)
print 2 ** 10
print 2.0 ** 0.5
print 7 / 2
print 1.5 * 2
print light > 1 .and. .not. no
print yes .eqv. no
print goal .eq. 4
print goal /= 4
print 'text'
print word == 'abc'
print .true.
print (1.0, 2.0)
print doubled(4)
print doubled(goal)
print vector(2) = 20
print light = 2
print yes = .false.
print matrix(1, :) = 0 ==> (0, 0, 0)
print matrix ==> ((0, 2) (0, 4) (0, 6))
print word = 'new' ==> 'new     '
print word = 'it''s' ==> 'it\'s    '
whatis vector
whatis matrix
whatis shifted
whatis grid
whatis unset
whatis column
whatis loose
whatis aim
whatis word
whatis words
whatis z
whatis yes
whatis tiny
whatis earth
whatis path
whatis 1
whatis 1.0
whatis 1 < 2
whatis matrix(1, :)
whatis vector(2:3)
whatis doubled
whatis integer(kind=8)
whatis real
ptype earth ==> type = Type body⏎    character*6 :: name⏎    Type point :: at⏎    integer(kind=4) :: tags(3)⏎    real(kind=8), allocatable :: mass(1)⏎    PTR TO -> ( Type body :: next )⏎End Type body
ptype body ==> type = Type body⏎    character*6 :: name⏎    Type point :: at⏎    integer(kind=4) :: tags(3)⏎    real(kind=8), allocatable :: mass(:)⏎    PTR TO -> ( Type body :: next )⏎End Type body
ptype path
ptype high
ptype grid
info locals ==> first = 1⏎second = 2⏎aim = …⏎grid = ((10, 11, 12) (20, 21, 22))⏎grown = 'grown'⏎…zeros = (0, <repeats 50 times>)
set print pretty on
print earth
set print pretty off
break @relax
continue
print u
print u(2, 1)
[-O0] print v
print w ==> The array's size is not known here; give a range, as in a(1:10).
print w(1:3) ==> (1, 20, 9)
print present(maybe) ==> .FALSE.
print form%x ==> 1
print w(2)
print label
print form
print maybe
print n
whatis u
[-O0] whatis v
whatis w
whatis label ==> type = character*8
break @region
continue
[-O0] print i
print u
print u(1, 2)
print steps ==> 12
[-O0] print u.0(0) ==> 21
