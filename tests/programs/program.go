// program RUNTIME MODEL: starts and ends the runtime twice, and gives it an output of its own.
package main

import (
	"fmt"
	"os"

	ort "github.com/yalue/onnxruntime_go"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func work() {
	ort.SetSharedLibraryPath(os.Args[1])
	must(0, ort.InitializeEnvironment())
	defer ort.DestroyEnvironment()
	x := must(ort.NewTensor(ort.NewShape(1, 4), []float32{1, -2, 3, 4}))
	defer x.Destroy()
	y := must(ort.NewEmptyTensor[float32](ort.NewShape(1, 3)))
	defer y.Destroy()
	session := must(ort.NewAdvancedSession(
		os.Args[2], []string{"x"}, []string{"y"}, []ort.Value{x}, []ort.Value{y}, nil))
	defer session.Destroy()
	must(0, session.Run())
	fmt.Println(y.GetData())
}

func main() {
	work()
	work()
}
