//! Textures and surfaces.

use crate::intrinsics::table::{Choice, Family, Row, case, choice, refuse, row};

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice(
        "grid | ptx | coordinates",
        &[
            case("1d | 1d | 1"),
            case("2d | 2d | 2"),
            case("3d | 3d | 3"),
            case("1d.array | a1d | 2"),
            case("2d.array | a2d | 3"),
        ],
    ),
    // Floats can address cubes too, but the layer of an array is always an integer.
    choice(
        "field | ptx | layers | axes",
        &[
            case("1d         | 1d    | 0 | 1"),
            case("2d         | 2d    | 0 | 2"),
            case("3d         | 3d    | 0 | 3"),
            case("cube       | cube  | 0 | 3"),
            case("1d.array   | a1d   | 1 | 1"),
            case("2d.array   | a2d   | 1 | 2"),
            case("cube.array | acube | 1 | 3"),
        ],
    ),
    choice("texel | type", &[case("f32 | f32"), case("s32 | i32"), case("u32 | i32")]),
    choice(
        "element | ptx | values",
        &[
            case("i8    | b8     | i16"),
            case("i16   | b16    | i16"),
            case("i32   | b32    | i32"),
            case("i64   | b64    | i64"),
            case("v2i8  | v2.b8  | i16*2"),
            case("v2i16 | v2.b16 | i16*2"),
            case("v2i32 | v2.b32 | i32*2"),
            case("v2i64 | v2.b64 | i64*2"),
            case("v4i8  | v4.b8  | i16*4"),
            case("v4i16 | v4.b16 | i16*4"),
            case("v4i32 | v4.b32 | i32*4"),
        ],
    ),
    choice("pixel | ptx | count", &[case("i32 | b32 | 1"), case("v2i32 | v2.b32 | 2"), case("v4i32 | v4.b32 | 4")]),
    choice("bounds", &[case("clamp"), case("trap"), case("zero")]),
    choice(
        "property | ptx",
        &[
            case("width             | width"),
            case("height            | height"),
            case("depth             | depth"),
            case("array.size        | array_size"),
            case("channel.order     | channel_order"),
            case("channel.data.type | channel_data_type"),
        ],
    ),
];

const SAMPLERS: &str = "CUDA has no separate samplers: use the `unified` form";

const ROWS: &[Row] = &[
    row("texsurf.handle<internal:|.internal>*", "i64(p1)", "mov.u64 $0, $1;"),
    row("istypep.<kind:texture=texref|surface=surfref|sampler=samplerref>", "i1(%i64)", "istypep.<kind> $0, $1;"),
    row("<query:txq|suq>.<property>", "i32(%i64)", "<query>.<property.ptx>.b32 $0, [$1];"),
    row("txq.num.<count:samples|mipmap.levels=mipmap_levels>", "i32(%i64)", "txq.num_<count>.b32 $0, [$1];"),
    // Textures.
    row(
        "tex.unified.<grid>.v4<texel>.s32",
        "d:<texel.type>*4(texture:%i64 at:i32*<grid.coordinates>)",
        "tex.<grid.ptx>.v4.<texel>.s32 {$d}, [$texture, {$at+}];",
    ),
    row(
        "tex.unified.<field>.v4<texel>.f32",
        "d:<texel.type>*4(texture:%i64 at:%i32*<field.layers> at:f32*<field.axes>)",
        "tex.<field.ptx>.v4.<texel>.f32 {$d}, [$texture, {$at+}];",
    ),
    row(
        "tex.unified.<field>.level.v4<texel>.f32",
        "d:<texel.type>*4(texture:%i64 at:%i32*<field.layers> at:f32*<field.axes> level:f32)",
        "tex.level.<field.ptx>.v4.<texel>.f32 {$d}, [$texture, {$at+}], $level;",
    ),
    row(
        "tex.unified.<field>.grad.v4<texel>.f32",
        "d:<texel.type>*4(texture:%i64 at:%i32*<field.layers> at:f32*<field.axes> \
         dx:f32*<field.axes> dy:f32*<field.axes>)",
        "tex.grad.<field.ptx>.v4.<texel>.f32 {$d}, [$texture, {$at+}], {$dx+}, {$dy+};",
    ),
    row(
        "tld4.unified.<channel:r|g|b|a>.2d.v4<texel>.f32",
        "d:<texel.type>*4(texture:%i64 at:f32*2)",
        "tld4.<channel>.2d.v4.<texel>.f32 {$d}, [$texture, {$at}];",
    ),
    refuse("tex.<field><mipmap:|.level|.grad>.v4<texel>.<coordinate:s32|f32>", SAMPLERS),
    refuse("tld4.<channel:r|g|b|a>.2d.v4<texel>.f32", SAMPLERS),
    // Surfaces.
    row(
        "suld.<grid>.<element>.<bounds>",
        "d:<element.values>(surface:%i64 at:i32*<grid.coordinates>)",
        "suld.b.<grid.ptx>.<element.ptx>.<bounds> {$d}, [$surface, {$at+}];",
    ),
    row(
        "sust.b.<grid>.<element>.<bounds>",
        "(surface:%i64 at:i32*<grid.coordinates> value:<element.values>)",
        "sust.b.<grid.ptx>.<element.ptx>.<bounds> [$surface, {$at+}], {$value};",
    ),
    row(
        "sust.p.<grid>.<pixel>.trap",
        "(surface:%i64 at:i32*<grid.coordinates> value:i32*<pixel.count>)",
        "sust.p.<grid.ptx>.<pixel.ptx>.trap [$surface, {$at+}], {$value};",
    ),
    refuse("sust.p.<grid>.<lanes:|v2|v4>i<bits:8|16>.trap", "PTX's formatted stores take only 32-bit values"),
];
