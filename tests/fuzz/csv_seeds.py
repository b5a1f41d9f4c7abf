from pathlib import Path

SEEDS = [
    ',text,embeddings\r\n0,"a, b","[1.0, 0.5]"\r\n1,"c\n""d""","[1. -2e-3]"\r\n',
    "sep=;\nTitle\n\nid;x0;x1;label\na;0,5;1;\n7.0;2;-inf;\n",
    "text,label\nhello there,a\n,b\nhi,A\n",
    '0\toak\t{1,2}\n1\t"elm\tarray([3, 4], dtype=float32)\n',
    "id,text,tags,capacity,attributes.load,ranges\n"
    'a,"[\'x\', \'y\\x41\']",b|c,2,true,"{""a"":[0,1]}"\n',
    "a,b,c\nrow,1,2,3\nrow,4,5,6\n",
    "0,1\n1.5,2.5\n",
    "name,k\noak,AACAPwAAAAA=\n",
]

for number, seed in enumerate(SEEDS):
    for kind in range(6):
        Path(f"seed-{number}-{kind}").write_bytes(bytes([kind]) + seed.encode())
