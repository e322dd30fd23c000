"""An unchanged chromadb application. Prints its times for indexing and a query, and its results."""

import importlib
import json
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics

chromadb = importlib.import_module("chromadb")
embedding = importlib.import_module("chromadb.utils.embedding_functions").ONNXMiniLM_L6_V2
embedding.DOWNLOAD_PATH = Path(sys.argv[1])  # where the model is already

found = {" ".join(p.split()) for topic in topics.values() for p in topic.split("\n\n")}
documents = sorted(each for each in found if len(each) > 100)[::8][:128]
client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
collection = client.create_collection("manual", embedding_function=embedding())
collection.query(query_texts=["loads the model"])

start = time.perf_counter()
collection.add(ids=[str(i) for i in range(len(documents))], documents=documents)
indexed = time.perf_counter()
queries = [f"what does {name} mean?" for name in sorted(topics)[:20]]
nearest = [collection.query(query_texts=[each], n_results=10)["ids"] for each in queries]
print(json.dumps([indexed - start, (time.perf_counter() - indexed) / len(queries), nearest]))
