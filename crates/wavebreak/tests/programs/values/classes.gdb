break @method
[-O0] run
[clang -O2] run
[gcc -O2] run ==> (this=this@entry=0x… <derived>, by=@STACK: 4, at=...)
print geo::count
print count
print geo::ratio
print geo::deep::level
print alias::level
print ::point
print hidden
print geo::nope
print unit
print plain
print geo::Unit::Metre
print geo::Three
print (int)unit
print derived
print base
print *base
print base_reference
print &base_reference
print base->id
print derived.weight
print derived.Base::id
print Base::made
print Base::limit
print derived.made
print bottom
print *right
print right->top
print (Top *)right
print (Extra)derived
print (Base *)&derived
print (Derived *)base
print static_cast<Derived *>(base)->own
print dynamic_cast<Derived *>(base) ==> (Derived *) 0x… <derived>
print dynamic_cast<Left *>(right) ==> (Left *) 0x… <bottom>
print dynamic_cast<Left *>(base) ==> (Left *) 0x0
print reinterpret_cast<long>(base) == (long)base
print empty
print Self::instance
print box
print boxed
print field
print point.*field
print method
print virtual_method
[-O0] print (point.*method)()
print (base->*virtual_method)()
print -point
print &geo::Point::x
print flag
print !flag
print 1 < 2
print nothing
print this
print *this
print own
print id
print by
print by + 1
[-O0] print &by
print at
print at.y
print moved
print add
print/x by
print/x at
info args
info locals
print point.sum()
print base->kind()
print kind()
print Base::twice(4)
print box.first()
[-O0] print point + point
[-O0] print point[1]
print point == point
print pick(1)
print pick(1.5)
print pick('c')
print pick("s")
print pick(derived)
print pick(1, 2)
print pick(point)
[-O0] print larger<int>(3, 4)
[-O0] print larger<double>(3, 4)
print ::own(3)
[-O0] print same(by)
print geo::Point::sum
[-O0] print Base::twice
print point.sum
print point.nope
print sizeof(Derived)
print sizeof(Box<short, 2>)
print by = 6
whatis by
whatis moved
whatis at
whatis this
whatis box
whatis unit
whatis field
whatis method
whatis base_reference
whatis *base
whatis 1 < 2
whatis point.sum()
whatis geo::Point::sum
whatis Base::id_type
whatis main
ptype Base
ptype derived
ptype geo::Point
ptype Bottom
ptype Left
ptype empty
ptype box
ptype unit
ptype plain
ptype base
ptype at
ptype add
ptype Owner
[clang] ptype handle
[gcc] ptype handle ==> type = struct Handle {⏎  public:⏎    virtual ~Handle(void);⏎}
ptype geo
set print object on
print base
print *base
print base_reference
print *right
set print object off
set print pretty on
print derived
print bottom
print empty
set print pretty off
set print static-members off
print derived
[-O0] break @lambda
[-O0] continue
[-O0] print n
[-O0] print by
[-O0] print at
[gcc -O0] print own
[clang -O0] print own ==> 11
[-O0] print this
[-O0] info locals
[-O0] info args
