from pathlib import Path

SEEDS = [
    '{"a":[1,0.5],"b":[[2,3]]}',
    '{"a":{"vec":[1,2]},"b":{"id":5,"vec":"[3,4]"}}',
    '{"custom_id":"r","response":{"body":{"data":[{"index":1,"embedding":"AACAPwAAAAA="}]}}}\n{"error":{"message":"no"}}',
    '{"ids":["a","b"],"embeddings":{"float":[[1,2],[3,4]]},"texts":["c","d"]}',
    '{"text":{"0":"a"},"k":{"0":[1,2],"1":[3,4]}}',
    '{"result":{"tools":[{"name":"a","title":"b","inputSchema":{}}],"nextCursor":"c"}}',
    '[{"type":"x"},{"type":"function","function":{"name":"a","description":"b c"}}]',
    '{"name":"a","description":"b","skills":[{"name":"c","tags":["t"],"examples":["d"]}]}',
    '{"intents":[{"tag":"a","patterns":[{"parts":[{"text":"b"}]},"c"]}]}',
    '[["a b","c"],["d e",null]]',
    '["a","b"]',
    '{"vector":[1,2],"label":null,"_id":7}',
    '{"x0":0.5,"x1":1,"name":"a"}',
    '{"a":[{"data":[{"text":"b "},{"text":"c","entity":"d"}]}]}',
    '{"columns":["id","v"],"index":[0],"data":[["a",[1,2]]]}',
    '{"data":[{"index":2,"embedding":[1]},{"index":0,"embedding":[2]},{"index":1,"embedding":[3]}]}',
]

for number, seed in enumerate(SEEDS):
    for kind in range(6):
        Path(f"seed-{number}-{kind}").write_bytes(bytes([kind]) + seed.encode())
