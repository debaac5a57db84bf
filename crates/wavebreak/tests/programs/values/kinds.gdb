break @arrays
run
print c
print sc
print uc
print s
print us
print u
print l
print ull
print i128
print u128
print/x i128
print yes
print byte
print f
print d
print reals
print ld
print z
print zf
print z * z
print z / 2
print $_creal(z)
print $_cimag(z)
print color
print stray
print access
print odd
print none
print sign
print BLUE
print/d color
print color + 1
print (enum color)6
print bits
print bits.b
print/x bits
print word
print point
print points
print pp
print *pp
print pp->y
print &point
print &point.y
print first
print *first.next
print first.next->next->value
print shape
print shape.id
print shape.size.h
print packet
print packet.data
print packet.data[1]
print opaque
print *opaque
print numbers
print &numbers
print &numbers[1]
print *numbers@3
print numbers[1]@2
print grid
print grid[1]
print *row
print row
print zeros
print ramp
print runs
print cube
print ip
print ip - numbers
print ip[-1]
print *(ip + 1)
print null
print *null
print vp
print *vp
print vp + 1
print text
print &text
print &text[1]
print padded
print short_pad
print nuls
print names
print escapes
print utf8
print runs_text
print long_text
print long_pointer
print string
print *string
print no_string
print wild
print list
print bytes
print wide
print wide_pointer
print wide[0]
print narrow
print letter
print binary
print *binary
print add
print &add
print vector
print vector[2]
print vector + vector
print cv
print file_static
print per_thread
print 'kinds.c'::file_static
[-O0] print with_arrays::calls
print vla
[-O0] print sizeof vla
[gcc] print matrix ==> (const double (*)[2]) STACK
[gcc] print matrix[1] ==> {3, 4}
[gcc] print *matrix@2
[gcc] print matrix[2][1] ==> 6
[gcc] info locals
[clang -O0] info locals
info args
print/x negative
print/o i
print/t i
print/c i
print/u negative
print/d u
print/d uc
print/z s
print/a ip
print/a main ==> 0x… <main>
print/f i
print/f l
print/f 1
print/x f
print/d d
print/c f
print/c 300
print/x text
print/d text
print/c numbers
print/s text
print/x string
print/x points
print/x color
print/x z ==> 0x3ff8000000000000 + 0x4000000000000000i
print/x yes
print/c yes
print 1 + 2 * 3
print 7 / 2
print -7 % 3
print 7 / 2.0
print 1 / 0
print 1.0 / 0
print 1.5 % 2
print 1 << 31
print 1 << 32 ==> The shift count must be from 0 to 31.
print -8 >> 1
print u + 1
print u > negative
print ~uc
print !i
print -u
print i > 3 && f < 3
print i ? 1 : 2.0
print 2147483647 + 1
print 4294967296
print 0x80000000
print 1e10
print 1.0f / 3
print 10.0L / 3
print 'a' + 1
print '\n'
print '\377'
print "abc"
print L"ab"
print U'x'
print wide[0] == L'w'
print sizeof "abc"
print {1, 2, 3}
print {1, 2, 3}[1]
print (char)i
print (unsigned char)-1
print (int)d
print (int)-3.9
print (float)i
print (long)&i == (long)vp
print (short *)&i
print *(char (*)[3])text
print {int}&numbers[3]
print (point_t *)0
print &((struct shape *)0)->size
print (_Bool)5
print sizeof(struct shape)
print sizeof(int[4])
print _Alignof(long double)
print point == point
print point + 1
print point.nope
print i.x
print nope
print numbers[
print 1 +* 2
print &5
print &bits.a ==> Attempt to take address of value not located in memory.
print i[1]
print 5 = 3
print i@0
print 5@2
print 7
print 8
print 1, 2
print $
print $$2
print $_nothing
print $v = 5
print $v += 2
print $v++
print $v
print $p = point
print $p.x = 8
print $p
print $_strlen(text)
print $_streq(string, "pointer")
print $_isvoid($nope)
whatis s
whatis ull
whatis i128
whatis z
whatis ld
whatis yes
whatis c + c
whatis f + 1
whatis f + d
whatis u + l
whatis u + i
whatis i < 1
whatis ull + 1
whatis ip - ip
whatis sizeof i ==> type = unsigned long
whatis &numbers
whatis *numbers@2
whatis grid
whatis row
whatis pp
whatis *pp
whatis point_p
whatis point_t
whatis binary
whatis binary_t
whatis add
whatis &add
whatis nothing
whatis list
whatis cv
whatis &cv
whatis vector
whatis v4
[-O0] whatis vla
[gcc] whatis matrix ==> type = const double (*)[2]
whatis shape.size
whatis shape.label
whatis shape.state
whatis bits.a
whatis add(1, 2)
whatis *null
whatis i = 3
whatis $v
whatis $nope
whatis unsigned long
whatis int (*[2])(void)
whatis typeof(point) * ==> type = point_t *
ptype pp
ptype struct shape
ptype struct bits
ptype union word
ptype struct packet
ptype enum color
ptype access
ptype sign
ptype points
ptype binary
ptype length
ptype mix
ptype opaque
ptype struct nope
ptype size_t
ptype vector
x/3dw numbers
x/2xg numbers
x/6c text
x/s string
x/2s names
x/s long_text
x/4xb &f
x/2fg reals
x/fw &f
x/2uh &us
x/tb &c
x/2ob text
x/a &binary
x/sw wide
x/x 0
x/s wild
printf "%d %u %x %ld %c|%5d|%-5d|%05d\n", negative, negative, i, l, c, i, i, i
printf "%s %s %10s|%.2s %%\n", text, string, "lit", text
printf "%f %.3e %g %10.2f %Lf %g\n", d, d, d, f, ld, 1e20
printf "%p %p %#x\n", ip, null, 255
printf "%d\n"
output point
output/x numbers
print add(2, 3)
print binary(i, 1)
print shape.combine(1, 1.9)
print scale(1.5, 2, 'a')
print many(1, 2, 3, 4, 5, 6, 7, 8)
print mix(mixed)
print swap(floats)
print grow(big, 4)
print grow(big, 4).c
print half(ld)
print twice(z)
print length("four")
print length(text)
print (size_t)strlen(text)
print strlen(text)
print *(string = "new")@3
print string = text
print nothing()
print add(1)
print i(1) ==> Cannot call something of type int; cast it to a function pointer.
print i = 5
print i += 2
print ++i
print i--
print i
print c = 321
print f = 2
print bits.b = -9
print bits.wide = 3
print bits.c = GREEN
print bits
print color = BLUE
print points[3] = point
print points
print text = "jello"
print numbers = {5, 4, 3, 2, 1}
print ip = 0
print z = 3
print point = 1
print {int}&negative = 11
print negative
print $rax = 12
print $rax
print $eflags
print $sp == $rsp
whatis $pc
whatis $sp
whatis $rax
whatis $eax
whatis $eflags
whatis $st0
print sizeof $xmm0.v4_float
print $xmm7.v2_double[1] = 2.5
print $xmm7.v2_double[1]
set print pretty on
print shape
print points
print first
set print pretty off
set print elements 4
print numbers
print text
print string
print grid
print shape
print zeros
print padded
print runs
set print elements 200
set print repeats 3
print short_pad
print nuls
set print max-depth 1
print shape
print grid
print names
